apiVersion: v2
name: subgate
description: Says at admission whether an OLM Subscription will install, and why not.
type: application
# make dist sets both versions.
version: 0.0.0-dev
appVersion: dev
kubeVersion: ">=1.28.0-0"
keywords: [olm, operator, admission, webhook]
annotations:
  artifacthub.io/license: Apache-2.0
