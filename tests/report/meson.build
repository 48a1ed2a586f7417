foreach name : ['tables', 'charts', 'chart_numbers', 'spellings', 'typed', 'store', 'nodes']
  test(f'report-@name@', python, args: files(f'test_@name@.py'))
endforeach
test('publish', python, args: files('test_publish.py'), suite: 'release-only')
