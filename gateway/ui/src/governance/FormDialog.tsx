export { FormDialog } from "../parts/FormDialog";
