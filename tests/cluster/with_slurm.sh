#!/usr/bin/env bash
# Runs a command beside a one-node SLURM with two fake GPUs. Needs root.
# Its network, mounts and processes are private: no real cluster is seen or touched, and nothing is left running.
set -euo pipefail
if [[ ${MURKBENCH_TEST_SLURM:-} != inside ]]; then
    MURKBENCH_TEST_SLURM=inside exec unshare --net --mount --pid --fork --kill-child --mount-proc "$0" "$@"
fi

ip link set lo up
# SLURM resolves addresses only on a host that has one besides 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
# Snakemake's job steps drop SLURM_CONF, so the config has to be in its usual place.
mount -t tmpfs -o mode=755 tmpfs /etc/slurm
mount -t tmpfs -o mode=755 tmpfs /run
state=/run/slurm
mkdir -p $state/{controller,node} /run/munge
for gpu in 0 1; do mknod $state/gpu$gpu c 1 3; done

node=$(hostname -s)
cat > /etc/slurm/slurm.conf <<EOF
ClusterName=test
SlurmctldHost=$node(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
MpiDefault=none
MinJobAge=3600
KillWait=10
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldLogFile=$state/controller.log
SlurmdLogFile=$state/node.log
GresTypes=gpu
NodeName=$node NodeAddr=127.0.0.1 CPUs=32 RealMemory=200000 Gres=gpu:fake:2
PartitionName=cpu Nodes=ALL Default=YES
PartitionName=gpu Nodes=ALL
EOF
echo "Name=gpu Type=fake File=$state/gpu[0-1]" > /etc/slurm/gres.conf

mungekey --create --keyfile $state/munge.key
munged --force --key-file $state/munge.key --log-file $state/munge.log --seed-file $state/munge.seed
slurmctld
slurmd
for _ in {1..60}; do
    [[ $(sinfo --noheader --partition gpu --format %t) == idle ]] && break
    sleep 0.5
done
[[ $(sinfo --noheader --partition gpu --format %t) == idle ]] || { tail $state/*.log; exit 1; }
"$@"
