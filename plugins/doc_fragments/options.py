# SPDX-License-Identifier: GPL-3.0-or-later
"""Generated from the tables of options by `make reference`. Edit those, not this file."""


class ModuleDocFragment:
    WAIT = r"""
options:
  timeout:
    description: One deadline for all targets, such as C(30), C(90s) or C(5m). It is 300 s, or 5 s with
      O(once).
    type: raw
  once:
    description: Try each target a single time.
    type: bool
    default: false
  any:
    description: One ready target is enough.
    type: bool
    default: false
  in_order:
    description: Try each target only once those before it are ready.
    type: bool
    default: false
  name:
    description: What the report calls the target.
    type: str
  gone:
    description: Wait for evidence of absence instead, such as a refused connection or no such object.
      A timeout or an HTTP 503 is no such evidence.
    type: bool
    default: false
  stable:
    description: How long a target must stay ready; the clock starts again at each lapse. Without it,
      a unit, container or pod that has no readiness signal of its own must have been up for a few seconds.
      C(0) turns that off.
    type: raw
  interval:
    description: A fixed pause between attempts, in place of one that grows.
    type: raw
  max_restarts:
    description: Fail once a unit, container or pod has crashed more often than this during the wait.
    type: int
  expect_status:
    description: The HTTP statuses that count as ready, such as C(200,204) or C(200-399). By default C(2xx).
      A redirect that is listed is not followed.
    type: raw
  expect_text:
    description: A regular expression to find in the body, greeting, file or command's output, or in the
      log of a unit's or container's current run. C(^) and C($) match at each line. Of several, one is
      enough.
    type: raw
  expect_json:
    description: Values that the JSON must hold, as a map or as C(db.status=UP); C(nodes[0].name) reaches
      into a list. Several values for one path are alternatives.
    type: raw
  expect:
    description: An expression that the JSON, or each Kubernetes object, must meet, such as C(up == total
      and total >= 3). Of several, all must be met. A missing path means waiting.
    type: raw
  fail_if:
    description: An expression like O(expect) that fails the wait as soon as it is met. Of several, one
      is enough.
    type: raw
  keep_reply:
    description: Put the JSON or text that made the target ready in its report, as C(reply). Only the
      target's own credentials are masked in it.
    type: bool
    default: false
  query:
    description: One statement whose first value must be true. It is run read-only, and a missing table
      is waited for.
    type: str
  min_cluster_size:
    description: The least number of nodes in a Galera cluster.
    type: int
  headers:
    description: Headers to send. They never follow a redirect to another server.
    type: raw
  method:
    description: 'The HTTP method: C(GET), which is the default, or C(HEAD).'
    type: str
    default: GET
  unix_socket:
    description: Send HTTP requests to this socket instead of the URL's host.
    type: path
  tls:
    description: Insist on TLS to a database, cache, broker or gRPC server.
    type: bool
    default: false
  ca_file:
    description: Trust the certificates of this PEM file instead of the system's.
    type: path
  insecure:
    description: Do not verify the server's certificate.
    type: bool
    default: false
  cert_file:
    description: A client certificate in PEM form.
    type: path
  key_file:
    description: The key of O(cert_file), if it is not in that file.
    type: path
  password:
    description: The password, for a URL that holds none.
    type: str
  password_env:
    description: The environment variable that holds the password.
    type: str
  password_file:
    description: The file that holds the password.
    type: path
  kubeconfig:
    description: The kubeconfig, which is waited for. By default it is found as kubectl finds it.
    type: path
  context:
    description: The kubeconfig's context.
    type: str
  namespace:
    description: The namespace, or C(*) for all. By default the context's.
    type: str
  field_selector:
    description: Only the objects that this field selector matches.
    type: str
  min_count:
    description: Of a selection, that many ready objects are enough, and fewer are not.
    type: int
  condition:
    description: A condition to wait for instead of the test for the kind, such as C(Ready) or C(Degraded=False).
      With C(exists), an object only has to be there.
    type: str
"""

    OBSERVE = r"""
options:
  seconds:
    description: How long to pause, such as C(90s) or C(5m). It is 45 s.
    type: raw
    default: 45
"""

    RESTART = r"""
options:
  unit:
    description: The systemd units to restart, which must then stay up. The manager is reloaded first
      if their files have changed.
    type: raw
  reload:
    description: Reload the unit instead. It is still restarted if it is not running, cannot reload, or
      has another unit file, drop-in, environment file, credential or socket than it came up with.
    type: bool
    default: false
  watch:
    description: Files and folders of settings, never of data. The restart is also due when their content
      is not what the service last came up with.
    type: raw
  validate:
    description: A command, without C(%s), that must accept the files where they lie before the service
      is touched.
    type: raw
  rollback:
    description: If O(validate) fails or the service does not come up, put back the watched and the rendered
      files as they last worked, and bring the service up on those. The call still fails, and says where
      the rejected files are kept.
    type: bool
    default: false
  force:
    description: Make the restart due now, for a cause that is no file. In a handler that is the default.
    type: bool
  start:
    description: Start a unit that is not running, even if nothing is due. A command or an action is run
      if a target of O(ready) is not there.
    type: bool
    default: false
  ready:
    description: Targets of a wait that must be ready afterwards.
    type: raw
  timeout:
    description: One deadline for the call's turn, O(validate), the units and the targets. It is 300 s,
      or 20 s in a Juju hook. An action's own time does not count. A rollback gets as long again.
    type: raw
  stable:
    description: How long the units and the targets must stay up. By default that is 3 s, or half of the
      timeout if that is less, for a unit and for what has no readiness signal of its own.
    type: raw
  state_dir:
    description: Where due restarts and the last good files are kept. By default it is C(READYHOOK_STATE_DIR),
      or else C(/var/lib/readyhook) for root, and for other users C(readyhook) in C(XDG_STATE_HOME) or
      C(~/.local/state).
    type: path
"""

    COMPOSE = r"""
options:
  project_name:
    description: By default C(COMPOSE_PROJECT_NAME), the C(name) in the files, or else their folder's.
      A project that has only its folder's name may not replace containers that another folder's files
      made.
    type: str
  profiles:
    description: The profiles to enable.
    type: list
    elements: str
  env_files:
    description: The files that give the variables of the compose files, instead of C(.env).
    type: raw
  services:
    description: Only these services and, on the way up, those that they depend on.
    type: list
    elements: str
  timeout:
    description: One deadline for all of it, pulls included, such as C(90s) or C(5m). It is 300 s.
    type: raw
    default: 300
  wait:
    description: Return only once every service is ready. If that is turned off, only one-shots are waited
      for.
    type: bool
    default: true
  stable:
    description: How long a container with no health check must have been up. It is 3 s.
    type: raw
  pull:
    description: Pull the images even if they are there.
    type: bool
    default: false
  build:
    description: Build the images even if they are there.
    type: bool
    default: false
  rollback:
    description: If the project does not come up, go back to the last release that did, with its files
      and its images. The call still fails. Volumes are not touched, and a one-shot that had run is not
      run again.
    type: bool
    default: false
  max_restarts:
    description: Fail once a container has crashed more often than this during the wait.
    type: int
  volumes:
    description: On the way down, remove the project's volumes too, with their data.
    type: bool
    default: false
"""

    RENDER = r"""
options:
  mode:
    description: Octal such as C("0640"), or symbolic such as C(u=rw,g=r,o=). By default an existing file
      keeps its mode. A new one follows the umask, but is 0600 if it is an env or compose file or holds
      a secret.
    type: raw
  owner:
    description: A user's name or id. By default an existing file keeps its owner.
    type: str
  group:
    description: A group's name or id. By default an existing file keeps its group.
    type: str
  restarts:
    description: The restarts that become due when the file's meaning changes. They stay due until C(restart)
      has succeeded.
    type: list
    elements: str
  compare:
    description: C(bytes) also rewrites a file that is only spelled differently. That makes no restart
      due.
    type: str
    choices:
    - meaning
    - bytes
    default: meaning
  validate:
    description: A command that must accept the new file, which C(%s) stands for, before that replaces
      the old one. It is text or a list of words, and has no shell.
    type: raw
  backup:
    description: Keep the old file beside the new one, as C(NAME.TIMESTAMP~), with no right that either
      lacks.
    type: bool
    default: false
  state_dir:
    description: Where due restarts and the last good files are kept. By default it is C(READYHOOK_STATE_DIR),
      or else C(/var/lib/readyhook) for root, and for other users C(readyhook) in C(XDG_STATE_HOME) or
      C(~/.local/state).
    type: path
  secrets:
    description: Keys or values that are secret, besides those that look so. A diff masks them, and a
      new file is 0600.
    type: list
    elements: str
"""

    LIST = r"""
options:
  prune:
    description: Absolute patterns such as C(/etc/nginx/conf.d/*.conf), with wildcards only in the last
      part. A file or link that matches and is not in the list is removed last. That makes the call's
      C(restarts) due or, without those, the ones of the files in its folder.
    type: raw
"""

    ENV_FORMAT = r"""
options:
  readers:
    description: The programs that read the file. C(compose), the default, is Compose's C(env_file) and
      C(.env); C(docker) is C(docker run --env-file); C(shell) is a POSIX shell; C(systemd) is C(EnvironmentFile=);
      C(dotenv) is python-dotenv.
    type: list
    elements: str
    choices:
    - compose
    - docker
    - shell
    - systemd
    - dotenv
    default:
    - compose
  merge:
    description: Set only what is given, at any depth, and keep the rest of the file with its comments.
    type: bool
    default: false
  unset:
    description: With O(merge), the variables or the dotted paths to take out, such as C(log-opts.max-file).
    type: list
    elements: str
  exact:
    description: Quote each value that a template inserts so that the reader gets it as it is, or refuse.
      End an expression with C(| safe) if its value is meant as syntax. If that is turned off, the text
      is written as Jinja gives it.
    type: bool
    default: true
"""

    COMPOSE_FORMAT = r"""
options:
  interpolate:
    description: Leave each C($) in the data for Compose to expand. By default its strings are literal.
    type: bool
    default: false
  keep_version:
    description: Keep the obsolete C(version) key, which docker-compose before 1.27 needs.
    type: bool
    default: false
  exact:
    description: Quote each value that a template inserts so that the reader gets it as it is, or refuse.
      End an expression with C(| safe) if its value is meant as syntax. If that is turned off, the text
      is written as Jinja gives it.
    type: bool
    default: true
"""

    NESTED_FORMAT = r"""
options:
  merge:
    description: Set only what is given, at any depth, and keep the rest of the file with its comments.
    type: bool
    default: false
  unset:
    description: With O(merge), the variables or the dotted paths to take out, such as C(log-opts.max-file).
    type: list
    elements: str
  exact:
    description: Quote each value that a template inserts so that the reader gets it as it is, or refuse.
      End an expression with C(| safe) if its value is meant as syntax. If that is turned off, the text
      is written as Jinja gives it.
    type: bool
    default: true
  append:
    description: With O(merge), a list keeps its items and gains those that it lacks, instead of being
      replaced.
    type: bool
    default: false
"""

    EXACT_FORMAT = r"""
options:
  exact:
    description: Quote each value that a template inserts so that the reader gets it as it is, or refuse.
      End an expression with C(| safe) if its value is meant as syntax. If that is turned off, the text
      is written as Jinja gives it.
    type: bool
    default: true
"""
