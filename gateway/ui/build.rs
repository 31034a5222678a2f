//! Builds the web application with npm, in cargo's own folder so that the checkout is left as it is.
//!
//! `VLAKE_UI` names a folder in which `npm run build` has already put it, or is `none` to leave it out.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use flate2::Compression;
use flate2::write::GzEncoder;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const LOCK: &str = "package-lock.json";
const INPUTS: [&str; 9] = [
    "src",
    "public",
    "index.html",
    "content-security-policy.txt",
    "vite.config.ts",
    "tsconfig.json",
    "package.json",
    ".npmrc",
    LOCK,
];

fn main() {
    if let Err(cause) = run() {
        eprintln!("cannot build the web application: {cause}\nTo build without it, set VLAKE_UI=none.");
        std::process::exit(1);
    }
}

fn run() -> Result<()> {
    println!("cargo::rerun-if-env-changed=VLAKE_UI\ncargo::rerun-if-changed=missing.html");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let built = match env::var_os("VLAKE_UI").filter(|own| !own.is_empty()) {
        Some(own) if own == "none" => Err("VLAKE_UI was none".into()),
        Some(folder) => {
            println!("cargo::rerun-if-changed={}", folder.display());
            Ok(folder.into())
        }
        None => match lack() {
            Some(reason) => {
                println!("cargo::rerun-if-env-changed=PATH");
                Err(reason)
            }
            None => Ok(build(&out.join("application"))?),
        },
    };
    match built {
        Ok(folder) => embed(&folder, &out),
        Err(reason) => {
            println!("cargo::warning=building without the web application, since {reason}");
            fs::write(
                out.join("index.html"),
                fs::read_to_string("missing.html")?.replace("REASON", &reason),
            )?;
            Ok(fs::write(out.join("files.rs"), "&[]")?)
        }
    }
}

/// Why it cannot be built on this machine. The versions are those that Vite needs.
fn lack() -> Option<String> {
    let version = |program| {
        let output = Command::new(program).arg("--version").output().ok()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let mut numbers = text.trim_start_matches('v').split('.').map(str::parse::<u32>);
        numbers.next()?.ok().zip(numbers.next()?.ok())
    };
    match version("npm").and(version("node")) {
        None => Some("npm was not found".into()),
        Some((20, 19..) | (22, 12..) | (23.., _)) => None,
        Some((major, minor)) => Some(format!("Node.js {major}.{minor} was too old")),
    }
}

/// The files at or under a path.
fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut all = Vec::new();
    for entry in fs::read_dir(path)? {
        all.extend(files(&entry?.path())?);
    }
    all.sort();
    Ok(all)
}

fn build(work: &Path) -> Result<PathBuf> {
    for input in INPUTS.map(Path::new) {
        println!("cargo::rerun-if-changed={}", input.display());
        if work.join(input).is_dir() {
            fs::remove_dir_all(work.join(input))?;
        }
        for file in files(input)? {
            fs::create_dir_all(work.join(&file).parent().unwrap_or(work))?;
            fs::copy(&file, work.join(&file))?;
        }
    }
    let npm = |arguments: &[&str]| -> Result<()> {
        let output =
            Command::new("npm").args(arguments).env("NODE_ENV", "production").current_dir(work).output()?;
        let said = [output.stdout, output.stderr].concat();
        let failure =
            || format!("npm {} failed:\n{}", arguments.join(" "), String::from_utf8_lossy(&said)).into();
        output.status.success().then_some(()).ok_or_else(failure)
    };
    let (lock, installed) = (fs::read(LOCK)?, work.join("node_modules/.installed"));
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        npm(&["ci", "--omit=dev", "--prefer-offline"])?;
        fs::write(installed, lock)?;
    }
    npm(&["run", "build"])?;
    Ok(work.join("dist"))
}

fn embed(built: &Path, out: &Path) -> Result<()> {
    let page = built.join("index.html");
    fs::copy(&page, out.join("index.html")).map_err(|cause| format!("{}: {cause}", page.display()))?;
    let mut table = String::new();
    for (number, file) in files(built)?.iter().filter(|file| **file != page).enumerate() {
        let packed = out.join(format!("{number}.gz"));
        let mut encoder = GzEncoder::new(fs::File::create(&packed)?, Compression::best());
        encoder.write_all(&fs::read(file)?)?;
        encoder.finish()?;
        table += &format!("({:?}, include_bytes!({packed:?})),", file.strip_prefix(built)?);
    }
    Ok(fs::write(out.join("files.rs"), format!("&[{table}]"))?)
}
