---
# Give a node its pod network: write the CNI config, run the plugin's one-shot installer, and wait for the result.
# The hosts need Docker and Compose.
#
#   cni_hosts         the hosts to run on (all)
#   cni_image         the installer, which finds the plugins' folder at /host/opt/cni/bin and the configs at
#                     /host/etc/cni/net.d (required)
#   cni_config        the network config, as data (required)
#   cni_variables     the installer's environment ({})
#   cni_config_name   the config's file (10-NAME.conflist, or 10-NAME.conf for a lone plugin)
#   cni_config_dir    where the runtime reads configs (/etc/cni/net.d)
#   cni_bin_dir       where the runtime finds plugins (/opt/cni/bin)
#   cni_project_dir   where the env file and the compose file go (/etc/cni-node)
#   cni_environment   for Compose and the Docker client, such as DOCKER_HOST ({})
#   cni_timeout       for the installer with its pull, and again for the result (5m)
- name: Set up a CNI node
  hosts: "{{ cni_hosts | default('all') }}"
  gather_facts: false
  environment: "{{ cni_environment | default({}) }}"
  # Under other names, since a play's variables would win over the inventory's.
  vars:
    node_project: "{{ cni_project_dir | default('/etc/cni-node') }}"
    node_configs: "{{ cni_config_dir | default('/etc/cni/net.d') }}"
    node_plugins: "{{ cni_bin_dir | default('/opt/cni/bin') }}"
    node_timeout: "{{ cni_timeout | default('5m') }}"
  tasks:
    - name: Check the variables
      ansible.builtin.assert:
        that: [cni_image is defined, cni_config.name is defined]
        fail_msg: Set cni_image to the installer's image, and cni_config to a network config with a name.
        quiet: true

    - name: Write the env file
      readyhook.deploy.env_file:
        path: "{{ node_project }}/cni.env"
        variables: "{{ cni_variables | default({}) }}"

    - name: Write the compose file
      readyhook.deploy.compose_file:
        path: "{{ node_project }}/compose.yaml"
        definition:
          services:
            installer:
              image: "{{ cni_image }}"
              env_file: cni.env
              network_mode: host
              labels:
                readyhook.one-shot: "true"
              volumes:
                - "{{ node_plugins }}:/host/opt/cni/bin"
                - "{{ node_configs }}:/host/etc/cni/net.d"

    - name: Write the CNI config
      readyhook.deploy.cni_config:
        path: "{{ node_configs }}/{{ cni_config_name | default(node_config_name) }}"
        config: "{{ cni_config }}"
      vars:
        node_config_name: "10-{{ cni_config.name }}.{{ 'conflist' if 'plugins' in cni_config else 'conf' }}"

    # No handler: the task compares the engine with the files, so a play that died above loses nothing.
    - name: Run the installer
      readyhook.deploy.compose:
        path: "{{ node_project }}/compose.yaml"
        timeout: "{{ node_timeout }}"

    # The installer too, since one that an earlier play began may still be running.
    - name: Wait for the CNI
      readyhook.deploy.wait:
        targets:
          - compose:{{ node_project }}/compose.yaml
          - cni:{{ node_configs }}?bin={{ node_plugins }}
        timeout: "{{ node_timeout }}"
