from truing_provider.native.server import main

main()
