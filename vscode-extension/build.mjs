// Builds what goes into the .vsix: the scripts, the licences of what they bundle, and flowdap's wheel.
import { execFile } from "node:child_process";
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { promisify } from "node:util";
import { build } from "esbuild";

const common = { bundle: true, minify: true, metafile: true, outdir: "dist", target: "es2022" };

async function buildScripts() {
  const results = await Promise.all([
    build({ ...common, entryPoints: ["src/extension.ts"], platform: "node", external: ["vscode"] }),
    build({
      ...common,
      entryPoints: ["dataflow", "table"].flatMap((view) => [
        `webview/${view}.ts`,
        `webview/${view}.css`,
      ]),
    }),
  ]);
  const inputs = results.flatMap((result) => Object.keys(result.metafile.inputs));
  const packages = inputs.flatMap(
    (path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
  );
  const licences = await Promise.all([...new Set(packages)].map(licenceOf));
  await writeFile("dist/third-party-licences.txt", licences.join("\n\n"));
  await writeFile("dist/licence.txt", await readFile("../LICENSE"));
}

async function licenceOf(folder) {
  const file = (await readdir(folder)).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.split("node_modules/").at(-1)}\n\n${await readFile(`${folder}/${file}`, "utf8")}`;
}

async function buildWheel() {
  const pip = ["-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "bundled", ".."];
  await promisify(execFile)(process.env.PYTHON ?? "python3", pip);
}

await Promise.all(
  ["dist", "bundled"].map((folder) => rm(folder, { recursive: true, force: true })),
);
await Promise.all([buildScripts(), buildWheel()]);
