#!/usr/bin/env bash
# Runs a real study on a SLURM of two nodes, made in private network, mount and PID namespaces.
# Needs root, `make test-env`, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
export PATH="$root/.venv/bin:$PATH:/usr/sbin"

if [ "${1-}" != inside ]; then
    work=$(mktemp -d /var/tmp/sweepslurm.XXXXXX)
    trap 'rm -rf "$work"' EXIT
    chmod 755 "$work"
    cd "$work"
    # Not in .venv, since it slows every start of Snakemake by a seventh.
    pip install --quiet --constraint "$root/envs/constraints.txt" --target plugin \
        snakemake-executor-plugin-slurm
    export PYTHONPATH="$root/workflow:$work/plugin"
    postgres="{cflags: -O0, layouts: fixed, patches: [$root/tests/data/three-files.patch]}" # as the tests build
    export PAGESWEEP_CACHE="${PAGESWEEP_CACHE:-$work/cache}" PAGESWEEP_MACHINE_LOCK="$work/lock"
    export PAGESWEEP_UPSTREAM=http://127.0.0.1:9
    # One cell fails on its first try, in the middle of its batch.
    printf '%s\n' "SELECT 1 / (current_setting('wal_block_size') <> '4096'" \
        "OR (pg_stat_file('$work/mended', true)).size IS NOT NULL)::int;" >flaky.sql
    cat >study.yaml <<EOF
study: s
postgres: $postgres
grid: {wal_block: [4kB, 8kB]}
rounds: 2
workloads:
  - {name: commits, kind: insert, clients: 1, duration: 1s, alternate: false, checkpoints: 0}
  - {name: flaky, kind: sql, transactions: flaky.sql, clients: 1, warmup: 0s, duration: 1s,
     alternate: false, checkpoints: 0}
EOF
    cat >auto.yaml <<EOF
study: auto
postgres: $postgres
grid: {data_block: [4kB, 8kB]}
max_rounds: 3
budget: 1h
margin: 0.01%
workloads:
  - {name: reads, kind: pgbench, script: select-only, scale: 1, clients: 1, warmup: 0s,
     duration: 1s, alternate: true}
EOF
    pagesweep run auto.yaml builds
    pagesweep run builds # while there still is a network
    unshare --net --mount --pid --fork --mount-proc --kill-child "$root/tests/slurm/run.sh" inside
    exit
fi

ip link set lo up
ip address add 127.0.0.2/8 dev lo # with only 127.0.0.1, name lookups find no address
mount -t tmpfs none /run
mount -t tmpfs none /etc/slurm # job steps look for slurm.conf here, whatever SLURM_CONF says
mkdir -p /run/munge /run/slurm/{state,one,two}
mungekey --create --keyfile /run/munge/key
munged --force --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed
cat >/etc/slurm/slurm.conf <<EOF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/%n
SlurmdPidFile=/run/slurm/%n.pid
SlurmctldLogFile=/run/slurm/controller.log
SlurmdLogFile=/run/slurm/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SlurmdParameters=config_overrides
NodeName=one NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=17001 CPUs=2
NodeName=two NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=17002 CPUs=2
PartitionName=all Nodes=one,two Default=YES State=UP
EOF
slurmctld
slurmd -N one
slurmd -N two
for _ in $(seq 60); do [ "$(sinfo -h -t idle -o %D)" = 2 ] && break || sleep 1; done

run() {
    pagesweep run "$@" --profile slurm --slurm-status-command squeue --slurm-no-account \
        --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2
}
run auto.yaml tables
run auto.yaml tables | grep "Nothing to be done"
python - <<'EOF'
import csv

trials = list(csv.DictReader(open("results/auto/tables/trials.csv")))
sittings = {(row["round"], row["sitting"], row["host"]) for row in trials}
assert len(trials) == 6 and len(sittings) == 3, "a round was not one sitting on one node"
print("The study under `rounds: auto` finished:", sorted(sittings))
EOF

if run; then echo "The flaky cell should have failed the run." && exit 1; fi
pagesweep status | grep "6 of 8 trials done, 2 failed"
touch mended
run

python - <<'EOF'
import csv, glob

def table(name):
    return list(csv.DictReader(open(f"results/s/tables/{name}.csv")))

hosts = {}
for row in table("trials"):
    hosts.setdefault((row["workload"], row["round"]), set()).add(row["host"])
print(hosts)
assert set.union(*hosts.values()) == {"one", "two"}, "the work did not spread"
assert all(len(seen) == 1 for name, seen in hosts.items() if name[0] == "commits")
sittings = {(row["sitting"], row["host"]) for row in table("trials")}
assert len(sittings) == len(dict(sittings)), "a sitting was on two nodes"
assert len(glob.glob("results/s/trials/*/*/*.attempts/0*")) == 8 + 2, "more than two baselines sat again"
assert {row["pairs"] for row in table("summary") if row["metric"] == "tps"} == {"2"}
print("The study finished on two nodes.")
EOF
