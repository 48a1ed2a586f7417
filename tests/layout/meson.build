test('layout', python, args: files('test_layout.py'), suite: 'release-only')
