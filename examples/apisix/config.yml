# UNTRIED. APISIX's conf/config.yaml for standalone mode, which needs no etcd. APISIX fills in the variables from its environment.
deployment:
  role: data_plane
  role_data_plane:
    config_provider: yaml
apisix:
  node_listen:
    - ip: 127.0.0.1
      port: ${{FRONT_PORT}}
  enable_ipv6: false
  enable_admin: false
  enable_control: false
  ssl:
    enable: false
plugin_attr:
  prometheus:
    enable_export_server: false
nginx_config:
  http:
    enable_access_log: false
