foreach name : ['idx', 'net_file', 'op_file', 'safetensors']
  test(name, executable(name, f'@name@.c', dependencies: support))
endforeach
foreach name : ['folders', 'download', 'format_1']
  test(name, python, args: files(f'test_@name@.py'))
endforeach
