config:
  azure-native:location: eastus2
  aws:region: us-east-1
  platform:identities:
    reports2:
      reads:
      - app2/data2
      renamedFrom: reports
  platform:vaults:
    app2:
      name: shop-vault
      keys:
        data2:
          size: 2048
          renamedFrom: data
      renamedFrom: app
  platform:storageAccounts:
    records2:
      containers:
        invoices2:
          renamedFrom: invoices
      shares:
        files2:
          renamedFrom: files
      renamedFrom: records
  platform:network:
    addressSpace: 10.1.0.0/16
    subnets:
      database2:
        addressPrefix: 10.1.5.0/28
        renamedFrom: database
  platform:postgres:
    main2:
      subnet: database2
      administrators:
        dbas:
          id: d0000000-0000-4000-8000-00000000000d
          type: Group
      databases:
        shop2:
          renamedFrom: shop
      renamedFrom: main
  platform:kmsKeys:
    orders2:
      aliases:
      - live
      renamedFrom: orders
