tools = [
  executable('relay', 'relay.c', program_resources, dependencies: posix),
  executable('program', 'program.c', program_resources, dependencies: posix),
]

foreach name : ['package', 'paths', 'processes', 'installs']
  test(f'windows-@name@', python, args: files(f'test_@name@.py'), env: {'FAKE_LIBRARY': fake.full_path()},
       depends: [fake, tools])
endforeach
