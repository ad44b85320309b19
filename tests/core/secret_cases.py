"""Text that holds a secret, for every output to be tried on. What is in [brackets] must still be shown."""

SECRET = "S3cret99"

_CASES = """
[postgres://app:]%s[@db/shop]
[amqp://guest:]p@ss/%s#1[@broker:5672]
[postgres://db/?target_session_attrs=primary&password=]%s
[redis://:]%s[@cache]
[https://]%s[@git.example/repo]
[http://admin:]my %s[@c40:8080]
[https://api/health?a=1&token=]%s
[https://api/login?next=http://b/?sig=]%s
[root:]%s[@tcp(db:3306)/app]
[redis-cli] -h cache -a %s ping
[mysqladmin] ping -p9%s
[mariadb] -uroot -p'my %s'
[sshpass] -p %s ssh host
[docker login] -u me -p %s
[ldapsearch] -D cn=admin -w %s
[curl] -su admin:%s
[curl] -fsSu admin:%s
[curl] -uadmin:%s
[curl] -u 'admin:my %s'
[curl] -u admin:'my %s'
[curl] --user=admin:%s
[curl] --proxy-user u:%s
[curl] -fsH 'Authorization: Bearer %s'
[curl] -H X-Api-Key:%s
[curl] --header "X-Thing: %s"
[tool] --password %s
[tool] --api-token='my %s'
[tool] --password 'it'"'"'s %s'
[java] -Ddb.password=%s
[env] PGPASSWORD=%s psql
[connect(password] = '%s')
[when db.password] == "my %s"
[Server=db];Pwd=%s
[sh -c] 'redis-cli -a %s ping'
[Command] <'redis-cli', '-a', '%s', 'ping'> failed
[test:] <"CMD","curl","-u","admin:%s">
[{"user": "a",] "api_key": "my %s"}
[{'user': 'a',] 'token': '%s'}
[body="{]\\"password\\":\\"%s\\"}"
[Authorization]: Basic %s
[GENERATED ROOT] PASSWORD: %s
[line 4: 'requirepass] %s extra'
[log: 'requirepass] two %s'
[line 9: masterauth] "my %s"
[sentinel auth-pass main] %s
[stats auth admin]:%s
[CREATE USER app IDENTIFIED BY] '%s'
[ALTER ROLE app PASSWORD] '%s'
[https://hooks.slack.com/services/]T0/B0/%s
[https://discord.com/api/webhooks/]1/%s
[admin:]$2a$10$%s%s
"""


def _case(line):
    text = line.replace("%s", SECRET)
    shown = [part.partition("]")[0] for part in text.split("[")[1:]]
    return text.translate(str.maketrans("<>", "[]", "[]")), shown


CASES = [_case(line) for line in _CASES.strip().splitlines()]
