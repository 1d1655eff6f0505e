# shellcheck shell=bash
# Source this as root to start a throwaway MariaDB for the SQL tests. It listens only on a socket
# in a private folder. This exports DTREE_MARIADB, the socket's path, and defines stop_mariadb.

if [ ! -x /usr/sbin/mariadbd ]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq mariadb-server
fi

mariadb_home=$(mktemp -d /tmp/dtree-mariadb.XXXXXX)
export DTREE_MARIADB=$mariadb_home/socket

stop_mariadb() {
    mariadb-admin --no-defaults --socket "$DTREE_MARIADB" shutdown
    rm -rf "$mariadb_home"
    unset DTREE_MARIADB
}

chown mysql "$mariadb_home"
mariadb-install-db --no-defaults --user=mysql --datadir="$mariadb_home/data" >/dev/null
/usr/sbin/mariadbd --no-defaults --user=mysql --datadir="$mariadb_home/data" \
    --skip-networking --socket="$DTREE_MARIADB" --log-error="$mariadb_home/log" \
    --character-set-server=utf8mb4 --innodb-flush-log-at-trx-commit=0 &>/dev/null &
mariadb-admin --no-defaults --socket "$DTREE_MARIADB" --wait=12 --silent ping >/dev/null
