export { useParam as useChoice } from "../parts/useParam";
export { useFirst } from "../parts/Rows";
