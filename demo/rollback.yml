---
- name: Change the kiosk twice, the second time for the worse
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Write good settings, with Ansible's own module
      ansible.builtin.copy:
        dest: "{{ folder }}/kiosk.ini"
        content: "[kiosk]\nport = {{ kiosk_port }}\n"
        mode: "0644"

    - name: Bring the kiosk to its files
      readyhook.deploy.restart: &kiosk
        name: kiosk
        command: ["{{ ansible_playbook_python }}", "{{ playbook_dir }}/kiosk.py", "{{ folder }}/kiosk.ini", "{{ folder }}/kiosk.pid"]
        watch: ["{{ folder }}/kiosk.ini"]
        ready: "127.0.0.1:{{ kiosk_port }}"
        timeout: 3
        rollback: true

    - name: Make a slip
      ansible.builtin.lineinfile:
        path: "{{ folder }}/kiosk.ini"
        regexp: ^port
        line: port = eighty

    - name: Bring the kiosk to its files again, which fails and goes back
      readyhook.deploy.restart: *kiosk
      register: kiosk
      failed_when: not kiosk.rolled_back

    - name: Show what it said
      ansible.builtin.debug:
        msg: "{{ kiosk.msg.splitlines() }}"
