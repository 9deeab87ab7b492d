package main

const aboutSteady = "1,000 requests a second over 1,000 keys, all admitted. A request's time runs from when it was due, whether or not a connection was free. "

// steady is far below what any contender can take, so that requests seldom queue.
var steady = pressure{connections: 32, rate: 1000}

var latencyColumns = []*metric{addedP50, addedP99, p50, p99, serverCPU, frontCPU, redisCPU, idle, stolen, wrongAnswers}

func threeLimitsAt(d door) setup {
	return threeLimits.with(func(s *setup) { s.door, s.keys = d, 1000 })
}

func (o *options) gatewayWorkload() workload {
	w := workload{
		name: "gateway", title: "Time added through Envoy, three limits",
		about: aboutSteady + "Envoy has one worker and the configuration of the samples, but fails closed and has no Lua filter. " + aboutThreeLimits,
		trial: speed(steady), columns: latencyColumns, unlimited: noLimiter.name,
	}
	if o.gateway == "" {
		return w
	}
	rls, extProc := o.headgateAs("Headgate, RLS"), o.headgateAs("Headgate, ext_proc")
	add := func(d door, c contender) { w.entries = append(w.entries, entry{o.behindEnvoy(c), threeLimitsAt(d)}) }
	add(doorEnvoyRLS, rls)
	add(doorEnvoyExtProc, extProc)
	w.entries = append(w.entries, entry{
		o.behindEnvoy(o.headgateAs("Headgate, ext_proc without headers")),
		threeLimitsAt(doorEnvoyExtProc).with(func(s *setup) { s.noHeaders = true }),
	})
	for _, peer := range o.rlsPeers() {
		add(doorEnvoyRLS, peer)
	}
	add(doorEnvoyRLS, tunedGRPC)
	add(doorEnvoyExtProc, idleExtProc)
	add(doorEnvoyRLS, noLimiter)
	for _, c := range []contender{rls, extProc} {
		for _, peer := range []string{envoyTuned, envoyDefaults} {
			w.targets = append(w.targets,
				target{metric: addedP50, of: c.name, over: peer, atMost: 1},
				target{metric: addedP99, of: c.name, over: peer, atMost: 1})
		}
	}
	return w
}

func (o *options) sidecarWorkload() workload {
	sidecar, proxy := o.headgateAs("Headgate, sidecar"), o.headgateAs("Headgate, proxy")
	return workload{
		name: "sidecar", title: "Time added by the sidecar and by the proxy, three limits",
		about:   aboutSteady + "The sidecar is a plain `go build`.",
		entries: append(entriesOf(threeLimitsAt(doorSidecar), sidecar), entriesOf(threeLimitsAt(doorProxy), proxy, bareProxy, bareUpstream)...),
		trial:   speed(steady), columns: latencyColumns, unlimited: bareUpstream.name,
		targets: []target{{metric: addedP50, of: sidecar.name, over: proxy.name, atMost: 1.5}},
	}
}
