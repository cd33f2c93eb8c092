datacenters:
  - name: berlin
    servers:
      - name: backup
        serverGroups: []
        nics:
          - name: public
            firewallActive: false
            firewallType: INGRESS
            groups: []
            rules: []
      - name: web-1
        serverGroups: []
        nics:
          - name: public
            firewallActive: true
            firewallType: INGRESS
            groups: []
            rules:
              - name: https
                protocol: TCP
                type: INGRESS
                ipVersion: IPv4
                portRangeStart: 443
                portRangeEnd: 443
  - name: frankfurt
    groups:
      - name: admin
        rules:
          - name: ssh-from-bastion
            protocol: TCP
            type: INGRESS
            ipVersion: IPv4
            sourceIp: 192.0.2.4
            portRangeStart: 22
            portRangeEnd: 22
      - name: web
        rules: []
    servers:
      - name: bastion
        serverGroups: []
        nics:
          - name: public
            firewallActive: true
            firewallType: INGRESS
            groups: []
            rules:
              - name: ssh
                protocol: TCP
                type: INGRESS
                ipVersion: IPv4
                portRangeStart: 22
                portRangeEnd: 22
      - name: db-1
        serverGroups:
          - admin
        nics:
          - name: backend
            firewallActive: true
            firewallType: INGRESS
            groups: []
            rules:
              - name: postgres
                protocol: TCP
                type: INGRESS
                ipVersion: IPv4
                sourceIp: 10.0.2.0/24
                portRangeStart: 5432
                portRangeEnd: 5432
              - name: postgres-web
                protocol: TCP
                type: INGRESS
                ipVersion: IPv4
                sourceIp: 10.0.2.2
                portRangeStart: 5432
                portRangeEnd: 5432
      - name: web-1
        serverGroups: []
        nics:
          - name: public
            firewallActive: true
            firewallType: INGRESS
            groups: []
            rules:
              - name: ssh
                protocol: TCP
                type: INGRESS
                ipVersion: IPv4
                sourceIp: 198.51.100.0/24
                portRangeStart: 22
                portRangeEnd: 22
              - name: old-admin
                protocol: TCP
                type: INGRESS
                ipVersion: IPv4
                portRangeStart: 8443
                portRangeEnd: 8443
      - name: web-2
        serverGroups:
          - admin
        nics:
          - name: backend
            firewallActive: false
            firewallType: INGRESS
            groups: []
            rules: []
          - name: public
            firewallActive: true
            firewallType: INGRESS
            groups: []
            rules:
              - name: https
                protocol: TCP
                type: INGRESS
                ipVersion: IPv4
                portRangeStart: 443
                portRangeEnd: 443
