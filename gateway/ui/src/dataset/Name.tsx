export { Name } from "../parts/Name";
