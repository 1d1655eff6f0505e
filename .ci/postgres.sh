# shellcheck shell=bash
# Source this as root to start a throwaway PostgreSQL on loopback for the SQL tests.
# It exports DTREE_POSTGRES, a connection string, and defines stop_postgres.

if ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq postgresql
fi

postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
postgres_home=$(mktemp -d /tmp/dtree-postgres.XXXXXX)
postgres_password=$(python3 -c 'import secrets; print(secrets.token_hex())')
postgres_port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')

# The server refuses to run as root.
as_postgres() {
    (cd "$postgres_home" && runuser -u postgres -- "$postgres_bin/$1" "${@:2}")
}

stop_postgres() {
    as_postgres pg_ctl stop --pgdata data --mode immediate --silent
    rm -rf "$postgres_home"
    unset DTREE_POSTGRES
}

echo "$postgres_password" >"$postgres_home/password"
chown -R postgres "$postgres_home"
as_postgres initdb --pgdata data --auth scram-sha-256 --pwfile password \
    --encoding UTF8 --locale C.UTF-8 --no-sync >/dev/null
as_postgres pg_ctl start --pgdata data --log log --wait --silent --options \
    "-c listen_addresses=127.0.0.1 -c port=$postgres_port -c unix_socket_directories= -c fsync=off"

export DTREE_POSTGRES="host=127.0.0.1 port=$postgres_port user=postgres password=$postgres_password"
