from praisonctx.cli import main

main()
