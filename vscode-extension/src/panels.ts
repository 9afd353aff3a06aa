import * as vscode from "vscode";

/** Opens a webview that can load its own script and style from the extension, and nothing else. */
export function openPanel(
  extension: vscode.Uri,
  view: "dataflow" | "table",
  title: string,
): vscode.WebviewPanel {
  const files = vscode.Uri.joinPath(extension, "dist");
  const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
  const options = { enableScripts: true, localResourceRoots: [files] };
  const panel = vscode.window.createWebviewPanel(`flowdap.${view}`, title, place, options);
  const { cspSource } = panel.webview;
  const address = (suffix: string) =>
    panel.webview.asWebviewUri(vscode.Uri.joinPath(files, view + suffix));
  const policy = `default-src 'none'; base-uri 'none'; form-action 'none'; style-src ${cspSource}; script-src ${cspSource}`;
  panel.webview.html = `<!DOCTYPE html>
    <html lang="en">
      <head>
        <meta charset="utf-8">
        <meta http-equiv="Content-Security-Policy" content="${policy}">
        <link rel="stylesheet" href="${address(".css")}">
      </head>
      <body><script src="${address(".js")}"></script></body>
    </html>`;
  return panel;
}
