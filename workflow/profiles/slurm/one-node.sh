#!/usr/bin/env bash
# Start or stop a real Slurm of one node, on loopback, to try the profile without a cluster.
# Needs root and Debian's slurmctld, slurmd, slurm-client and munge.
set -euo pipefail

# Not SLURM_CONF: Snakemake clears that before the srun inside each job.
readonly config=/etc/slurm/slurm.conf
readonly state=/run/exactcp-slurm
readonly mark="# Written by exactcp's one-node.sh, which also removes it."

fail() {
    echo "one-node.sh: $*" >&2
    exit 1
}

write_config() {
    local host=$1
    mkdir -p "$(dirname "$config")"
    cat >"$config" <<CONFIG
$mark
ClusterName=exactcp
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/munge
AuthInfo=socket=$state/munge.socket
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
$(slurmd -C | head -n 1) NodeAddr=127.0.0.1
PartitionName=local Nodes=ALL Default=YES MaxTime=INFINITE State=UP
CONFIG
}

start() {
    local host program
    for program in munged mungekey slurmctld slurmd sinfo; do
        command -v "$program" >/dev/null ||
            fail "$program is missing: apt-get install slurmctld slurmd slurm-client munge"
    done
    [[ ! -e $config ]] || fail "$config exists. If this script wrote it, run 'stop' first."
    # The daemons listen on the address of the host's name.
    host=$(hostname -s)
    [[ $(getent ahostsv4 "$host") == 127.* ]] || fail "$host must resolve to loopback; see /etc/hosts."

    mkdir -p "$state"/{controller,node}
    write_config "$host"
    trap 'tail -n 5 "$state"/*.log >&2 || true; stop' EXIT
    mungekey --create --force --keyfile "$state/munge.key"
    munged --key-file "$state/munge.key" --socket "$state/munge.socket" --pid-file "$state/munged.pid" \
        --log-file "$state/munged.log" --seed-file "$state/munge.seed"
    slurmctld
    slurmd
    for _ in {1..30}; do
        if [[ $(sinfo --noheader --format %t) == idle ]]; then
            trap - EXIT
            sinfo
            return
        fi
        sleep 1
    done
    fail "the node did not come up."
}

stop_daemon() {
    local pid
    pid=$(cat "$state/$1.pid" 2>/dev/null) || return 0
    # The number may have passed to another program since a crash.
    [[ $(ps -o comm= -p "$pid") == "$1" ]] || return 0
    kill "$pid"
    for _ in {1..100}; do
        [[ $(ps -o stat= -p "$pid") == [^Z]* ]] || return 0
        sleep 0.2
    done
    fail "$1 (process $pid) did not stop."
}

stop() {
    [[ -e $config ]] || return 0
    [[ $(head -n 1 "$config") == "$mark" ]] || fail "$config was not written by this script."
    if timeout 5 scancel --partition local 2>/dev/null; then
        for _ in {1..30}; do
            [[ -n $(squeue --noheader) ]] || break
            sleep 1
        done
    fi
    stop_daemon slurmd
    stop_daemon slurmctld
    stop_daemon munged
    rm -rf "$config" "$state"
}

[[ $# == 1 && ($1 == start || $1 == stop) ]] || fail "usage: one-node.sh start|stop"
[[ $EUID == 0 ]] || fail "run it as root."
"$1"
