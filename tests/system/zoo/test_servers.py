"""Databases and servers. Each server listens at a Unix socket in its own folder, and nowhere else.

Logs have times and pids in them, so they are turned off or sent to a file. The library's own
messages would still reach stderr.
"""

from .rows import Row, check, each

SQL = """create table numbers as with recursive n(i) as
        (select 1 union all select i + 1 from n where i < 900) select i from n;
    select count(distinct i * i % 101) || ' squares' from numbers"""
MARIADB_SQL = """create database zoo; use zoo;
    create table numbers select seq * seq % 101 as square from seq_1_to_900;
    select concat(count(distinct square), ' squares') from numbers"""
POSTGRES = "$(ls -d /usr/lib/postgresql/*/bin | tail -n 1)"
MARIADB = """exec mariadbd --no-defaults --datadir=$PWD/data --skip-networking \
    --socket=$PWD/socket --skip-grant-tables --log-error=log \
    --innodb-log-file-size=4M --table-open-cache=10"""

KEY_VALUE = "--port 0 --unixsocket socket --logfile log --dbfilename saved"
KEY_VALUE_CLIENT = """redis-benchmark -s socket -n 5000 -P 20 -t lpush >benchmark
    redis-cli -s socket eval "for i = 1, 500 do redis.call('sadd', 's', i * i % 101) end" 0
    redis-cli -s socket bgsave
    while redis-cli -s socket info | grep -q rdb_bgsave_in_progress:1; do sleep 0.01; done
    echo $(redis-cli -s socket scard s) squares"""
MEMCACHED_CLIENT = r"""{ seq 500 | awk '{ printf "set k%d 0 0 1\r\nx\r\n", $1 * $1 % 101 }'
    printf 'stats\r\nquit\r\n'; } | nc -U socket | grep -E 'STORED|curr_items'"""

FETCH = "curl -sS --noproxy '*' --unix-socket socket 'http://localhost/squares.c?[1-50]'"
NGINX = """daemon off; pid pid; worker_processes 4; events {}
    http { access_log off; client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
        uwsgi_temp_path temp; scgi_temp_path temp; server { listen unix:socket; root .; } }"""
LIGHTTPD = """server.document-root = var.CWD
    server.bind = var.CWD + "/socket"
    server.errorlog = var.CWD + "/log"
"""
HAPROXY = """global
    nbthread 2
    maxconn 100
frontend zoo
    mode http
    timeout client 1m
    bind "unix@${HOME}/socket"
    http-request return content-type text/plain file squares.c
"""


@each(
    Row("sqlite", ["sqlite3", "file.db", SQL], quick=True),
    Row("duckdb", ["duckdb", "-list", "file.db", SQL], conda="duckdb-cli"),
    # Debian's redis-server is this same link, in a package that also starts a system service.
    Row("redis", f"./redis-server {KEY_VALUE}", client=KEY_VALUE_CLIENT, quick=True,
        before='ln -s "$(command -v redis-check-rdb)" redis-server'),
    Row("valkey", f"valkey-server {KEY_VALUE}", client=KEY_VALUE_CLIENT, conda="valkey-server"),
    Row("memcached", "memcached -s socket", "curr_items 51", client=MEMCACHED_CLIENT,
        as_nobody=True),
    Row("postgres", "sh -c 'exec bin/postgres -D data -F -h \"\" -k $PWD --log-min-messages=panic'",
        program="postgres", as_nobody=True,
        before=f"ln -s {POSTGRES} bin; bin/initdb --no-sync data; ln -s .s.PGSQL.5432 socket",
        client=f'until bin/pg_isready -qh $PWD; do sleep 0.01; done\n'
               f'bin/pgbench -h $PWD -iq postgres 2>initialised\n'
               f'bin/pgbench -h $PWD -c 4 -t 100 postgres 2>&1 | grep "actually processed"\n'
               f'bin/psql -h $PWD postgres -c "{SQL}"'),
    Row("mariadb", ["sh", "-c", MARIADB], program="mariadbd", as_nobody=True, before="mkdir data",
        client=f'mariadb --no-defaults -S socket -e "{MARIADB_SQL}"'),
)
def test_a_database_is_unharmed(row):
    check(row)


@each(
    Row("nginx", "nginx -p . -c conf -e stderr", "is_square", files={"conf": NGINX}, client=FETCH),
    Row("lighttpd", "lighttpd -D -f conf", "is_square", files={"conf": LIGHTTPD}, client=FETCH),
    Row("haproxy", "haproxy -db -f conf", "is_square", files={"conf": HAPROXY}, client=FETCH,
        status=-15, ends_unseen=True),
)
def test_a_web_server_is_unharmed(row):
    check(row)
