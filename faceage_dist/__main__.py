from faceage_dist.cli.main import main

main()
