show: [access, pods, service, redis]
