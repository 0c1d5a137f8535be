from murkbench.cli import main

raise SystemExit(main())
