// Builds dist when npm installs or packs a clone. For a git URL, npm makes that clone itself.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

const { npm_command, npm_config_global, npm_config_install_links, _PACOTE_NO_PREPARE_ } = process.env;
const isGlobal = npm_config_global === 'true';
const isFromGit = Boolean(_PACOTE_NO_PREPARE_);
const npm = (args) => execSync(`npm ${args} --global=false --prefix .`, { stdio: ['ignore', 2, 2] });
// Not typescript itself, which node-llama-cpp brings as a peer.
const canBuild = () => existsSync('node_modules/@types/better-sqlite3');

if (isGlobal && isFromGit && npm_config_install_links !== 'true') {
  // npm would report success, and leave a link to the clone that it then deletes.
  console.error('To install askrows from a git URL with --global, add --install-links.');
  process.exit(1);
}

// Neither of these installs the development dependencies. Elsewhere they are missing by choice: --omit=dev.
if (!canBuild() && (isGlobal || npm_command === 'pack')) npm('ci --include=dev --ignore-scripts --dry-run=false');
if (canBuild()) npm('run build');
