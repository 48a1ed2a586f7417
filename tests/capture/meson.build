test('capture', python, args: files('test_capture.py'))
