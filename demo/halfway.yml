---
# Three services that each take 4 seconds, and three ways to wait for one.
- name: Deploy what the shop needs
  hosts: localhost
  gather_facts: false
  vars:
    start: "{{ ansible_playbook_python | quote }} {{ playbook_dir | quote }}/service.py"
  tasks:
    - name: Start the search
      ansible.builtin.command: "{{ start }} {{ search_port }} {{ folder | quote }}/search.pid"
      changed_when: true

    # This was a pause, and nobody remembers what for.
    - name: Let things settle
      readyhook.deploy.observe:
        seconds: 5

    - name: Start the stock
      ansible.builtin.command: "{{ start }} {{ stock_port }} {{ folder | quote }}/stock.pid"
      changed_when: true

    - name: Poll the stock
      ansible.builtin.uri:
        url: "http://127.0.0.1:{{ stock_port }}/health"
        use_proxy: false
      register: stock
      until: stock.status == 200
      retries: 10
      delay: 5

    - name: Start the till
      ansible.builtin.command: "{{ start }} {{ till_port }} {{ folder | quote }}/till.pid"
      changed_when: true

    - name: Wait for the till
      readyhook.deploy.wait:
        targets: ["http://127.0.0.1:{{ till_port }}/health"]
