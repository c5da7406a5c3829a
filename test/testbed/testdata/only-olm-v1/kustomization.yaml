resources: [../../../../config/webhook]
components: [../../../../config/components/no-olm-v0]
