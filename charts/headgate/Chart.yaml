apiVersion: v2
name: headgate
description: Rate limits for Kubernetes Services, with or without a gateway
type: application
# make dist sets both versions.
version: 0.0.0-dev
appVersion: dev
kubeVersion: ">=1.31.0-0"
