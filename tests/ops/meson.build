test('replay', executable('replay', 'replay.c', dependencies: support), suite: 'gpu')
test('replay-graphs', executable('graphs', 'graphs.c', dependencies: support), suite: 'release-only')
