# This fits the demo data of "steady sim".
datacenters:
  - name: frankfurt
    groups:
      - name: monitoring
        rules:
          - {name: metrics, port: 9100/tcp, sourceIp: 10.0.0.0/24}
    servers:
      - name: web-2
        nics:
          - name: backend
            firewallActive: true
            groups: [monitoring]
            rules:
              - {name: app, port: 8080/tcp}
