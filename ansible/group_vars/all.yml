ansible_pipelining: true
# A terminal would mix a script's warnings into its answer.
ansible_ssh_use_tty: false
