// What brings a large library with it is fetched when its tab is opened.
import { lazy } from "react";

export const Editor = lazy(async () => ({ default: (await import("../workbench/Editor")).Editor }));
export const FileDialect = lazy(async () => ({ default: (await import("../sources/FileDialect")).FileDialect }));
export const Joins = lazy(async () => ({ default: (await import("./joins/Joins")).Joins }));
export const Lineage = lazy(async () => ({ default: (await import("./lineage/Lineage")).Lineage }));
export const Preview = lazy(async () => ({ default: (await import("../results/Preview")).Preview }));
