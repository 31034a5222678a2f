export const completeSql = () => null;
export const completeSparql = () => null;
