; Wraps dist\hsiscope as a Windows installer: iscc /DVersion=0.2.0 installer\hsiscope.iss
; Studies and settings are in the user's own folders, so uninstalling leaves them alone.

[Setup]
AppId=hsiscope
AppName=hsiscope
AppVersion={#Version}
DefaultDirName={autopf}\hsiscope
DisableProgramGroupPage=yes
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
PrivilegesRequired=lowest
PrivilegesRequiredOverridesAllowed=dialog
SourceDir=..
OutputDir=dist
OutputBaseFilename=hsiscope-{#Version}-setup
SetupIconFile=build\hsiscope.ico
UninstallDisplayIcon={app}\hsiscope-window.exe
SolidCompression=yes
WizardStyle=modern

[Tasks]
Name: "desktopicon"; Description: "{cm:CreateDesktopIcon}"

[InstallDelete]
; Libraries left from an older release would be found before, or beside, the new ones.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "dist\hsiscope\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\hsiscope"; Filename: "{app}\hsiscope-window.exe"
Name: "{autodesktop}\hsiscope"; Filename: "{app}\hsiscope-window.exe"; Tasks: desktopicon

[Run]
Filename: "{app}\hsiscope-window.exe"; Description: "{cm:LaunchProgram,hsiscope}"; Flags: nowait postinstall skipifsilent
