"""The ``radio-gym`` command. It stands apart from ``sb3_ext`` so that ``--help`` need not load torch."""
