# shellcheck shell=bash disable=SC2034,SC2154 # docker/lab reads and sets the variables.
# Airflow's API server and scheduler, on SQLite. The DAGs are parsed once, so no DAG processor runs.
offset=70
by_default=no
keeps_data=no
patience=300
airflow=("$prefix/venv/bin/python" -I -m airflow)
notes=$state/notes
environment=(AIRFLOW_HOME="$state" VLAKE_LAB_AIRFLOW_NOTES="$notes")

# The servers' user may be unable to run the caller's Python, so the environment is made from conda-forge's.
server_install() {
  from_conda python=3.12
  "$prefix/bin/python" -I -m venv "$prefix/venv"
  "$prefix/venv/bin/python" -I -m pip install --quiet --no-cache-dir --disable-pip-version-check \
    apache-airflow==3.3.2 apache-airflow-task-sdk==1.3.2 apache-airflow-providers-standard==1.22.1 \
    apache-airflow-providers-{common-compat==1.23.1,common-io==1.11.2,common-sql==3.2.0,smtp==3.2.2} \
    cadwyn==7.0.0 fastapi==0.136.3 httpx==0.29.0 pydantic==2.14.4 sqlalchemy==2.1.10 starlette==1.11.2
}

# supervise AIRFLOW...: runs both services until either ends or it is stopped, and then kills its whole session.
# Left to itself, the scheduler waits for running tasks, and its workers outlive it if it is killed.
supervise() {
  # shellcheck disable=SC2317 # The EXIT trap calls it.
  end_session() {
    local file stat fields
    for file in /proc/[0-9]*/stat; do
      read -r stat <"$file" || continue
      read -ra fields <<<"${stat##*) }"
      # Each task has a process group of its own.
      if [[ ${fields[3]} == "$$" && ${stat%% *} != "$$" ]]; then kill -KILL "${stat%% *}"; fi
    done 2>/dev/null
    wait
  }
  trap end_session EXIT
  trap exit TERM
  "$@" api-server &
  # The log server can only listen on every address. The API server reads the tasks' logs from their files.
  "$@" scheduler --skip-serve-logs &
  wait -n
}

server_configure() (
  # The servers' user may be unable to read the checkout.
  install -D -m 644 -t dags "$seeds"/airflow/*.py
  as_server mkdir -p "$notes"
  printf '%s\n' "$(declare -f supervise)" 'supervise "$@"' >supervise
  umask 077
  echo "{\"vlake\": \"$password\"}" >passwords.json
  cat >airflow.cfg <<END
[core]
executor = LocalExecutor
parallelism = 2
load_examples = False
dags_are_paused_at_creation = False
hostname_callable = socket.gethostname
auth_manager = airflow.api_fastapi.auth.managers.simple.simple_auth_manager.SimpleAuthManager
simple_auth_manager_users = vlake:admin
simple_auth_manager_passwords_file = $state/passwords.json
execution_api_server_url = http://$host:$port/execution/
fernet_key =

[database]
sql_alchemy_conn = sqlite:///$state/airflow.db

[api]
host = $host
port = $port
base_url = http://$host:$port
workers = 1
secret_key = $(openssl rand -hex 32)
enable_swagger_ui = False

[api_auth]
jwt_secret = $(openssl rand -hex 64)

[scheduler]
use_job_schedule = False
scheduler_idle_sleep_time = 2
enable_health_check = False

[logging]
logging_level = WARNING
uvicorn_logging_level = WARNING
colored_console_log = False

[metrics]
statsd_on = False
otel_on = False

[traces]
otel_on = False

[sentry]
sentry_on = False
END
  hand_over passwords.json airflow.cfg
)

server_init() {
  server_client db migrate
  server_client dags reserialize
}

server_start() { launch "${environment[@]}" bash supervise "${airflow[@]}"; }

# request PATH [curl ARGS]
request() { curl --disable --silent --show-error --fail --noproxy '*' --max-time 30 "${@:2}" "http://$host:$port/$1"; }

server_ready() {
  local answer dag
  [[ $(request api/v2/monitor/health) == *'"scheduler":{"status":"healthy"'* ]] || return
  answer=$(request auth/token --header 'Content-Type: application/json' \
    --data "{\"username\": \"vlake\", \"password\": \"$password\"}")
  [[ $answer =~ \"access_token\":\"([^\"]+) ]] || return
  answer=$(request 'api/v2/dags?paused=false' --header "Authorization: Bearer ${BASH_REMATCH[1]}")
  for dag in write_note always_fails waits; do
    [[ $answer == *"\"dag_id\":\"$dag\""* ]] || return
  done
}

server_url() { echo "jobs+http://vlake:$password@$host:$port"; }
server_env() { echo "VLAKE_LAB_AIRFLOW_NOTES=$notes"; }

server_client() (
  cd "$state" || exit
  as_server env -i PATH=/usr/bin:/bin HOME="$state" LANG=C.UTF-8 TZ=UTC "${environment[@]}" "${airflow[@]}" "$@"
)
