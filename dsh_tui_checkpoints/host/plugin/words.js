// The few things that must be said when Python cannot say them.
import { readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'

const WORDS = {
  en: {
    command: 'See what each turn changed, and go back',
    failed: 'Checkpoints are off: Python failed ({0}). Run `dsh-checkpoints doctor`.',
    restarted: 'The checkpoint process stopped ({0}) and was restarted.',
    frozen: 'not responding',
    late: 'Checkpoints took over {0} s, so this turn went on without waiting.',
    upgraded: 'dsh-tui-checkpoints was upgraded. Restart dsh to turn checkpoints back on.',
  },
  zh: {
    command: '查看每一轮的改动，并恢复文件',
    failed: '检查点已停用：Python 运行失败（{0}）。请运行 `dsh-checkpoints doctor`。',
    restarted: '检查点进程已停止（{0}），现已重新启动。',
    frozen: '无响应',
    late: '检查点耗时超过 {0} 秒，本轮未再等待。',
    upgraded: 'dsh-tui-checkpoints 已升级。请重启 dsh 以重新启用检查点。',
  },
}

function language() {
  const { DSH_TUI_LANG, LC_ALL, LC_MESSAGES, LANG } = process.env
  if (DSH_TUI_LANG === 'en' || DSH_TUI_LANG === 'zh') return DSH_TUI_LANG
  try {
    const { lang } = JSON.parse(readFileSync(join(homedir(), '.dsh-tui', 'lang.json'), 'utf8'))
    if (lang in WORDS) return lang
  } catch {
    // The user has not chosen a language.
  }
  return /^(zh|(C|POSIX)?(\.|$))/.test(LC_ALL || LC_MESSAGES || LANG || '') ? 'zh' : 'en'
}

export const say = (key, detail = '') => WORDS[language()][key].replace('{0}', () => detail)
