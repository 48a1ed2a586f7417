test('launcher', python, args: files('test_launcher.py'), suite: 'release-only')
test('install', python, args: files('test_install.py'), suite: 'release-only', depends: [man_page, completion])
test('from-source', python, args: files('test_from_source.py'), suite: 'from-source', timeout: 60)
test('deb', python, args: files('test_deb.py'), suite: 'deb', timeout: 60)
