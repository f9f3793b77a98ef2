// The few things that must be said when Python cannot say them, and the language that the host shows.
import { homedir } from 'node:os'
import { join } from 'node:path'
import { read } from './folders.js'

/** @typedef {(language?: string) => string} Phrase Words that are not yet in a language. The host's is the default. */

const WORDS = {
  en: {
    command: 'See what each turn changed, and go back',
    off: 'Checkpoints are off.',
    failed: 'Checkpoints are off: Python failed ({0}). Run `{1} doctor`.',
    restarted: 'The checkpoint process stopped ({0}) and was restarted.',
    frozen: 'not responding',
    late: 'Checkpoints took over {0} s, so this turn went on without waiting.',
    upgraded: 'dsh-tui-checkpoints was upgraded. Restart dsh to turn checkpoints back on.',
    building: 'Setting up checkpoints ({0}, {1} s). Turns are not protected until it is ready.',
    searching: 'looking for Python',
    waiting: 'waiting for another dsh',
    creating: 'step 1 of 3: Python environment',
    downloading: 'step 2 of 3: downloading',
    checking: 'step 3 of 3: checking',
    ready: 'Checkpoints are ready, and protect each new turn. /checkpoints shows them.',
    noPython: 'Checkpoints are off: they need Python 3.15 or later, or uv, on PATH. Install one, then restart dsh.',
    noVenv: 'Checkpoints are off: Python cannot make an environment. Install {0} or uv, then type /checkpoints.',
    noNetwork: 'Checkpoints are off: a download failed. Check the network, then type /checkpoints. Log: {0}',
    buildFailed: 'Checkpoints are off: their setup failed. Fix the cause, then type /checkpoints. Log: {0}',
    cannotWrite: 'Checkpoints are off: their setup failed ({0}). Check disk space and permissions, then type /checkpoints.',
    interrupted: 'Checkpoints are off: their setup was interrupted. Type /checkpoints to finish it.',
    cannotRecord: 'Turns are not protected: this dsh lacks {0}. Upgrade dsh-tui-checkpoints, or use your former dsh.',
    cannotShow: 'Parts of checkpoints do not work: this dsh lacks {0}. Upgrade dsh-tui-checkpoints, or use `{1}`.',
  },
  zh: {
    command: '查看每一轮的改动，或恢复文件',
    off: '检查点功能已停用。',
    failed: '检查点功能已停用：Python 运行失败（{0}）。请运行 `{1} doctor`。',
    restarted: '检查点进程已停止（{0}），现已重新启动。',
    frozen: '无响应',
    late: '保存检查点超过 {0} 秒，本轮不再等待，已继续运行。',
    upgraded: 'dsh-tui-checkpoints 已升级。请重启 dsh 以重新启用检查点功能。',
    building: '正在准备检查点功能（{0}，{1} 秒）。就绪之前，各轮不受保护。',
    searching: '正在查找 Python',
    waiting: '正在等待另一个 dsh',
    creating: '第 1/3 步：创建 Python 环境',
    downloading: '第 2/3 步：下载依赖',
    checking: '第 3/3 步：验证',
    ready: '检查点功能已就绪，之后的每一轮都受保护。输入 /checkpoints 查看。',
    noPython: '检查点功能已停用：PATH 中需要有 Python（3.15 及以上）或 uv。请安装其一，然后重启 dsh。',
    noVenv: '检查点功能已停用：Python 无法创建环境。请安装 {0} 或 uv，然后输入 /checkpoints。',
    noNetwork: '检查点功能已停用：下载失败。请检查网络，然后输入 /checkpoints。日志：{0}',
    buildFailed: '检查点功能已停用：安装失败。请解决问题，然后输入 /checkpoints。日志：{0}',
    cannotWrite: '检查点功能已停用：安装失败（{0}）。请检查磁盘空间和权限，然后输入 /checkpoints。',
    interrupted: '检查点功能已停用：安装被中断。请输入 /checkpoints 完成安装。',
    cannotRecord: '各轮不受保护：此版本的 dsh 缺少 {0}。请升级 dsh-tui-checkpoints，或换回之前的 dsh 版本。',
    cannotShow: '检查点的部分功能不可用：此版本的 dsh 缺少 {0}。请升级 dsh-tui-checkpoints，或使用 `{1}`。',
  },
}

const TUI = '@deepseek-harness-tui/dsh-tui'

/** @type {any} The host's context, through which its settings are read. */
let host

export const followLanguageOf = ctx => void (host = ctx)

/** Where dsh-TUI looks for a chosen language, in its order. */
const CHOICES = [
  () => process.env.DSH_TUI_LANG,
  () => host.get('settings').get('dsh-tui').lang,
  () => [...host.get('loader').entries()].find(({ options }) => options.name === TUI).options.config.lang,
  () => JSON.parse(read(join(homedir(), '.dsh-tui', 'lang.json')) ?? '').lang,
]

/** @returns {value is 'en' | 'zh'} */
const isLanguage = value => value === 'en' || value === 'zh'

export function language() {
  for (const choice of CHOICES) {
    try {
      const chosen = choice()
      if (isLanguage(chosen)) return chosen
    } catch {
      // Nothing is chosen there.
    }
  }
  const { LC_ALL, LC_MESSAGES, LANG } = process.env
  return /^(zh|\.|$)/i.test(LC_ALL || LC_MESSAGES || LANG || '') ? 'zh' : 'en'
}

/**
 * @param {string} key
 * @param {(string | Phrase)[]} details
 * @returns {Phrase}
 */
export const phrase = (key, ...details) => wanted =>
  WORDS[isLanguage(wanted) ? wanted : language()][key].replace(/\{(\d)\}/g, (_field, place) => {
    const detail = details[place]
    return typeof detail === 'string' ? detail : detail(wanted)
  })

export const say = (key, ...details) => phrase(key, ...details)()
