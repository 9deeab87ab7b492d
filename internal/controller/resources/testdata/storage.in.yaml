show: [redis, claim]
enforcer:
  redis:
    managed: {maxMemory: 1Gi, storage: {size: 5Gi, storageClassName: fast}}
