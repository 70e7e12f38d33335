# Message-based instruments for PyVISA-sim, which answer only when asked and echo nothing.
spec: "1.0"
devices:
  led:
    eom:
      USB INSTR: {q: "\n", r: "\n"}
    dialogues:
      - {q: "*IDN?", r: "Thorlabs,DC2200,M00000001,1.0.0"}
      - {q: "*CLS"}
      - {q: "SYST:ERR?", r: '0,"No error"'}
    properties:
      output:
        default: "ON"
        getter: {q: "OUTPUT1:STATE?", r: "{:s}"}
        setter: {q: "OUTPUT1:STATE {:s}"}
        specs: {valid: ["ON", "OFF"], type: str}
  monochromator:
    eom:
      USB INSTR: {q: "\n", r: "\r\n"}
    dialogues:
      - {q: "*IDN?", r: "Newport Corp,CS260B,0001,1.0"}
      - {q: "HANDSHAKE 0"}
      - {q: "UNITS NM"}
      - {q: "SHUTTER O"}
      - {q: "SHUTTER?", r: "O"}
      - {q: "IDLE?", r: "1"}
      - {q: "STB?", r: "00"}
    properties:
      wavelength:
        default: 500
        getter: {q: "WAVE?", r: "{:.2f}"}
        setter: {q: "GOWAVE {:f}"}
        specs: {type: float}
resources:
  USB0::0x1313::0x80C8::M00000001::INSTR: {device: led}
  USB0::0x1FDE::0x0014::0001::INSTR: {device: monochromator}
