foreach name : ['timing', 'failures', 'stacks']
  test(f'command-@name@', python, args: files(f'test_@name@.py'), env: {'FAKE_LIBRARY': fake.full_path()}, depends: fake)
endforeach
