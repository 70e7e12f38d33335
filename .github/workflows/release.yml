name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Linux on offer, because a bundle needs at least its builder's glibc.
        os: [windows-latest, ubuntu-22.04, macos-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - name: Install Qt's libraries, and choose the small build of torch
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y libegl1 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 \
            libxcb-shape0 libxkbcommon-x11-0
          echo "UV_TORCH_BACKEND=cpu" >> "$GITHUB_ENV"
      - name: Build and check the application
        run: python installer/bootstrap.py bundle
      - name: Wrap it for Windows
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          choco install innosetup --no-progress -y
          $version = .venv\Scripts\python -c "import importlib.metadata as m; print(m.version('hsiscope'))"
          iscc "/DVersion=$version" installer\hsiscope.iss
      - name: Wrap it for Linux
        if: runner.os == 'Linux'
        run: tar -C dist -czf dist/hsiscope-linux.tar.gz hsiscope
      - name: Wrap it for macOS
        if: runner.os == 'macOS'
        run: |
          mkdir image
          mv dist/hsiscope.app dist/hsiscope/THIRD-PARTY-LICENCES.txt image
          hdiutil create -volname hsiscope -srcfolder image dist/hsiscope-macos.dmg
      - uses: actions/upload-artifact@v7
        with:
          name: hsiscope-${{ runner.os }}
          path: dist/hsiscope-*
          if-no-files-found: error
