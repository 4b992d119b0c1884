#!/usr/bin/env bash
# A standalone Spark cluster (a master and two workers) and an MLflow server, all on loopback.
#
#   infra/cluster.sh start [spark|mlflow]   prints the settings to use, as shell exports
#   infra/cluster.sh stop [spark|mlflow]
#
# State, logs and MLflow's data are in CLUSTER_DIR. The variables below can be set from outside.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
: "${PYTHON:=$root/.venv/bin/python}" "${CLUSTER_DIR:=$root/.cluster}"
: "${SPARK_PORT:=7077}" "${MLFLOW_PORT:=5000}" "${WORKER_CORES:=1}" "${WORKER_MEMORY:=2g}"
host=127.0.0.1

mkdir -p "$CLUSTER_DIR"
cd "$CLUSTER_DIR"

# A process id alone could have passed to another program, so its start time is kept with it.
identify() { ps -o pid=,lstart= -p "$1"; }
is_running() { [[ -s $1.pid ]] && read -r pid _ <"$1.pid" && [[ $(identify "$pid") == "$(<"$1.pid")" ]]; }

launch() {
    local name=$1
    shift
    if is_running "$name"; then return; fi
    set -m # Its own process group, so that `stop` reaches its children.
    nohup "$@" >"$name.log" 2>&1 </dev/null &
    set +m
    identify $! >"$name.pid"
}

await() {
    for _ in {1..600}; do
        if grep -qs "$2" "$1.log"; then return; fi
        is_running "$1" || break
        sleep 0.2
    done
    tail -n 20 "$1.log" >&2
    echo "$1 did not start. Its log is $PWD/$1.log" >&2
    exit 1
}

start_spark() {
    SPARK_HOME=$("$PYTHON" -c 'import importlib.util as i; print(*i.find_spec("pyspark").submodule_search_locations)')
    export SPARK_HOME SPARK_LOCAL_IP=$host
    export SPARK_MASTER_OPTS="-Dspark.master.rest.enabled=false -Dspark.port.maxRetries=0"
    local class=$SPARK_HOME/bin/spark-class deploy=org.apache.spark.deploy
    launch master "$class" $deploy.master.Master --host $host --port "$SPARK_PORT" --webui-port 0
    await master "I have been elected leader"
    for worker in worker-1 worker-2; do
        launch $worker "$class" $deploy.worker.Worker "spark://$host:$SPARK_PORT" --host $host --webui-port 0 \
            --cores "$WORKER_CORES" --memory "$WORKER_MEMORY" --work-dir "$PWD/$worker"
    done
    for worker in worker-1 worker-2; do await $worker "Successfully registered"; done
    echo "export SPARK_MASTER_URL=spark://$host:$SPARK_PORT SPARK_LOCAL_IP=$host"
}

start_mlflow() {
    export MLFLOW_DISABLE_TELEMETRY=true MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false
    launch mlflow "$PYTHON" -m mlflow server --host $host --port "$MLFLOW_PORT" --workers 1 \
        --backend-store-uri "sqlite:///$PWD/mlflow.db" --artifacts-destination "$PWD/artifacts"
    await mlflow "Uvicorn running"
    echo "export MLFLOW_TRACKING_URI=http://$host:$MLFLOW_PORT"
}

stop() {
    for name in "$@"; do
        if is_running "$name"; then
            kill -- "-$pid"
            for _ in {1..50}; do
                is_running "$name" || break
                sleep 0.2
            done
            kill -KILL -- "-$pid" 2>/dev/null || true
        fi
        rm -f "$name.pid"
    done
}

case "${1:-} ${2:-all}" in
"start all") start_spark; start_mlflow ;;
"start spark") start_spark ;;
"start mlflow") start_mlflow ;;
"stop all") stop worker-1 worker-2 master mlflow ;;
"stop spark") stop worker-1 worker-2 master ;;
"stop mlflow") stop mlflow ;;
*) echo "usage: infra/cluster.sh start|stop [spark|mlflow]" >&2; exit 2 ;;
esac
