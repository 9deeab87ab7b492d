package main

import (
	"os"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/headgate-dev/headgate/internal/testenv"
)

// reading is what the programs of a trial have used so far. CPU is in seconds.
type reading struct {
	serverCPU, frontCPU, ownCPU float64
	machine                     procfs.CPUStat
	shards                      []redisInfo
}

func read(s *scope, srv *server, shards []*testenv.Redis) reading {
	fs, err := procfs.NewDefaultFS()
	s.check(err)
	stat, err := fs.Stat()
	s.check(err)
	r := reading{ownCPU: cpuOf(s, os.Getpid()), machine: stat.CPUTotal}
	if srv.Process != nil {
		r.serverCPU = cpuOf(s, srv.Pid)
	}
	if srv.front != nil {
		r.frontCPU = cpuOf(s, srv.front.Pid)
	}
	for _, shard := range shards {
		r.shards = append(r.shards, infoOf(s, shard))
	}
	return r
}

// usage is what the programs of a trial have used during its turns.
type usage struct {
	serverCPU, frontCPU, ownCPU, idle, stolen, redisCalls float64
	shardCPU                                              []float64
}

func (u *usage) add(before, after reading) {
	u.serverCPU += after.serverCPU - before.serverCPU
	u.frontCPU += after.frontCPU - before.frontCPU
	u.ownCPU += after.ownCPU - before.ownCPU
	u.idle += after.machine.Idle - before.machine.Idle
	u.stolen += after.machine.Steal - before.machine.Steal
	if u.shardCPU == nil {
		u.shardCPU = make([]float64, len(after.shards))
	}
	for i, shard := range after.shards {
		u.shardCPU[i] += shard.cpuSince(before.shards[i])
		u.redisCalls += shard.callsSince(before.shards[i])
	}
}

func cpuOf(s *scope, pid int) float64 {
	process, err := procfs.NewProc(pid)
	s.check(err)
	stat, err := process.Stat()
	s.check(err)
	return stat.CPUTime()
}

func peakRSSOf(s *scope, pid int) float64 {
	process, err := procfs.NewProc(pid)
	s.check(err)
	status, err := process.NewStatus()
	s.check(err)
	return float64(status.VmHWM)
}

// redisInfo is the numbers of INFO, with each command's line reduced to its calls.
type redisInfo map[string]float64

func infoOf(s *scope, shard *testenv.Redis) redisInfo {
	text, err := shard.Client.Info(s.ctx, "cpu", "memory", "persistence", "stats", "commandstats").Result()
	s.check(err)
	info := redisInfo{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		value, _, _ = strings.Cut(strings.TrimPrefix(value, "calls="), ",")
		if number, err := strconv.ParseFloat(value, 64); err == nil {
			info[name] = number
		}
	}
	return info
}

func (i redisInfo) since(earlier redisInfo, names ...string) (sum float64) {
	for _, name := range names {
		sum += i[name] - earlier[name]
	}
	return sum
}

func (i redisInfo) cpuSince(earlier redisInfo) float64 {
	return i.since(earlier, "used_cpu_user", "used_cpu_sys")
}

// callsSince counts round trips, or scripts where a pipeline holds several. Redis's own count of
// commands includes those that scripts run. One read is this program's INFO.
func (i redisInfo) callsSince(earlier redisInfo) float64 {
	return max(i.since(earlier, "total_reads_processed")-1, i.since(earlier, "cmdstat_eval", "cmdstat_evalsha", "cmdstat_fcall"))
}

// drain empties the shards, and returns the bytes that this freed: those of keys, values and
// their tables, without connections or scripts.
func drain(s *scope, shards []*testenv.Redis) (freed float64) {
	for _, shard := range shards {
		infoOf(s, shard) // the first answers grow the connection's buffers
		full := infoOf(s, shard)
		s.check(shard.Client.WithTimeout(maxDuration).Do(s.ctx, "FLUSHALL", "SYNC").Err())
		empty := infoOf(s, shard)
		freed += full.since(empty, "used_memory") - full.since(empty, "mem_clients_normal")
	}
	return freed
}
