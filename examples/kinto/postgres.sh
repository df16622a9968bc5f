#!/bin/sh
# A throwaway PostgreSQL on 127.0.0.1:$PORT, with its files in $PGDATA. Its user and its database are both "postgres".
# It asks for no password, so anyone on this machine can connect: give it test data only.
#
#   sh postgres.sh init [OPTION...]    make the cluster; options go to initdb
#   sh postgres.sh run [OPTION...]     serve it; options go to postgres, such as -c max_connections=20
#   sh postgres.sh ready               succeed once it takes queries, which is later than its port opens
set -eu
: "${PGDATA:?Set it to a new folder within the scratch folder.}" "${PORT:?}"

# Debian and Ubuntu keep the server's programs off PATH.
if ! command -v initdb >/dev/null; then
  PATH="$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1):$PATH"
fi
if ! command -v initdb >/dev/null; then
  echo "PostgreSQL's initdb was not found. Install the server, or add its bin folder to PATH." >&2
  exit 127
fi

# PostgreSQL refuses to run as root. setpriv becomes its command, where su would stay on as the main process.
as_owner=
own_ipc="unshare --map-current-user --ipc"
if [ "$(id -u)" = 0 ]; then
  as_owner="setpriv --reuid=nobody --regid=$(id -g nobody) --clear-groups"
  own_ipc="unshare --ipc"
fi

action=${1:-}
[ $# = 0 ] || shift
case $action in
  init)
    mkdir -m 700 "$PGDATA"
    [ -z "$as_owner" ] || chown nobody "$PGDATA"
    cd "$PGDATA"
    exec $as_owner initdb --username=postgres --auth=trust --encoding=UTF8 --no-locale --no-sync "$@"
    ;;
  run)
    # A killed server leaves its shared memory behind. So one part goes in $PGDATA (mmap), and the System V part in a
    # namespace that ends with the server. Where none can be made, the next start on this $PGDATA clears that part.
    $own_ipc true 2>/dev/null || own_ipc=
    cd "$PGDATA"
    exec $own_ipc $as_owner postgres -h 127.0.0.1 -p "$PORT" -k "" -c dynamic_shared_memory_type=mmap "$@"
    ;;
  ready)
    exec pg_isready --host=127.0.0.1 --port="$PORT" --username=postgres
    ;;
  *)
    echo "Usage: sh postgres.sh init|run|ready [OPTION...]" >&2
    exit 2
    ;;
esac
