- insert:
    - id: checkpoints
      name: dsh-tui-checkpoints-bridge
