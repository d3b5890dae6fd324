# Runs on a node, in any POSIX shell: fetches the binary unless it is there already, and becomes the agent.
# It is sent as one line in single quotes through the user's login shell, so each line ends in a separator,
# and none holds a single quote, an exclamation mark or a backslash.
# Nodes may share a home, so the first copy stays: on NFS, replacing it would kill the agents that run it.
# shellcheck shell=sh disable=SC3067
mask=$(umask); umask 077;
echo; echo "ridgeline-node $(uname -sm)";
read -r hash size || exit 1;
private() {
  [ -L "$1" ] && return 1;
  [ -d "$1" ] && [ -O "$1" ] && chmod 700 "$1" 2>/dev/null;
};
start() {
  if [ -O "$1/agent-$hash" ] && why=$("$1/agent-$hash" help 2>&1 >/dev/null </dev/null); then
    echo "ridgeline-agent ready"; umask "$mask"; exec "$1/agent-$hash" agent;
  fi;
};
# The second cat takes the rest of the binary off the stream when the disk is full.
fetch() {
  binary=$1/agent-$hash;
  why=$(mkdir -p "$1" 2>&1) || return 1;
  private "$1" || { why="it is not a private folder of this user"; return 1; };
  find "$1" -name "agent-*" -mtime +30 -exec rm -f {} + 2>/dev/null;
  part=$(mktemp "$binary.XXXXXX" 2>&1) || { why=$part; return 1; };
  chmod 700 "$part";
  "$part" 2>/dev/null </dev/null || { rm -f "$part"; why="programs may not run there (noexec)"; return 1; };
  echo "ridgeline-agent send";
  why=$(head -c "$size" | { cat 2>&1 >"$part" || cat >/dev/null; });
  [ "$(wc -c <"$part")" -eq "$size" ] || { rm -f "$part"; why=${why:-the copy was cut short}; return 1; };
  ln "$part" "$binary" 2>/dev/null || [ -x "$binary" ] || mv -f "$part" "$binary"; rm -f "$part";
};
set -- "${XDG_CACHE_HOME:-$HOME/.cache}/ridgeline" "${TMPDIR:-/tmp}/ridgeline-$(id -u)";
for folder in "$@"; do
  private "$folder" && start "$folder";
done;
causes=;
for folder in "$@"; do
  fetch "$folder" && start "$folder";
  causes="$causes; $(echo "$why" | tail -n 1), in $folder";
done;
echo "no folder can hold and run the program$causes" >&2;
exit 1
