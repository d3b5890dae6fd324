# Runs on a node, in any POSIX shell: fetches the binary unless it is there already, and becomes the agent.
# It is sent as one line in single quotes through the user's login shell, so each line ends in a separator,
# and none holds a single quote, an exclamation mark or a backslash.
# Nodes may share a home, so the first copy stays: on NFS, replacing it would kill the agents that run it.
# shellcheck shell=sh disable=SC3067
mask=$(umask); umask 077;
echo; echo "ridgeline-node $(uname -sm)";
read -r hash size || exit 1;
home=;
for folder in "${XDG_CACHE_HOME:-$HOME/.cache}/ridgeline" "${TMPDIR:-/tmp}/ridgeline-$(id -u)"; do
  if [ -z "$home" ] && mkdir -p "$folder" 2>/dev/null && [ -O "$folder" ] && [ -w "$folder" ] && chmod 700 "$folder"; then
    [ -L "$folder" ] || home=$folder;
  fi;
done;
[ -n "$home" ] || { echo "neither the home nor the temporary folder can take the binary" >&2; exit 1; };
binary=$home/agent-$hash;
[ -x "$binary" ] || {
  find "$home" -name "agent-*" -mtime +30 -exec rm -f {} + 2>/dev/null;
  part=$(mktemp "$binary.XXXXXX") || exit 1;
  echo ridgeline-send;
  if head -c "$size" >"$part" && [ "$(wc -c <"$part")" -eq "$size" ] && chmod 700 "$part"; then
    ln "$part" "$binary" 2>/dev/null || [ -x "$binary" ] || mv -f "$part" "$binary"; rm -f "$part";
  else
    rm -f "$part"; echo "the binary could not be written to $home" >&2; exit 1;
  fi;
};
echo ridgeline-ready;
umask "$mask";
exec "$binary" agent
